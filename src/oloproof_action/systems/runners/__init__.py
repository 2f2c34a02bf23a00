"""One runner for each kind of system: a function, a command, a server, or another eval tool."""
