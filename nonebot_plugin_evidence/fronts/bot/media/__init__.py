"""Read the words in voice, pictures and merged forwards, in the background."""
