"""What the product needs of a QQ gateway, and its translation to each protocol."""
