"""OneBot v11, as NapCat, LLOneBot, Lagrange, go-cqhttp and SnowLuma speak it."""
