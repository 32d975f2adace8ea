"""Context trees over the neighbours along every axis: pictures, volumes and automata."""
