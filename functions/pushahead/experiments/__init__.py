"""Opens, variants and trials: counts taps, gives each recipient a variant, and picks a winner for the rest."""
