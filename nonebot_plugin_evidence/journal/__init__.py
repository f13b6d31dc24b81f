"""Everything a group said, in sharded JSONL."""
