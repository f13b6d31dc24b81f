"""The files that people give: uploads, which are stored once and read without a model, and exported chats."""
