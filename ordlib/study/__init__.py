"""Private: what serves people's own studies, and the notes do not need. No core file imports it."""
