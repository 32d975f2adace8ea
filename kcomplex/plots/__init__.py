"""The pictures. Importing any of these modules imports Matplotlib."""
