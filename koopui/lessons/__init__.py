"""The Learn page's lessons: the real pipeline, on data whose answer is known."""
