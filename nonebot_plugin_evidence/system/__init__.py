"""Plumbing: safe writes, permissions, threads, and files as people save them."""
