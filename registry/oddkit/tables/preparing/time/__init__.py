"""Keeping the mere passing of time from making later rows look odd."""
