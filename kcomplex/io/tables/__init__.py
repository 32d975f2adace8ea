"""Tables as people save them: split into cells, freed of titles, and read column by column."""
