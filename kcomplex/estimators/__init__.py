"""The scikit-learn classes. They check input and call the library: no mathematics."""
