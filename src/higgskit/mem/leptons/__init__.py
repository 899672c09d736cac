"""pp → 4ℓ: the Higgs mass and the signal fraction."""
