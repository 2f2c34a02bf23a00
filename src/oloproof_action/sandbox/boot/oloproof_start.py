"""Starts the worker, which is a module of its own because a script is compiled anew at every start."""

if __name__ == "__main__":
    __import__("oloproof_worker").main()
