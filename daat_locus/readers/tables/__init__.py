"""Tables as banks and people keep them: found among titles and totals, typed, queried and written back."""
