"""Put the memory to work: search results, context blocks and cited answers, each within a budget."""
