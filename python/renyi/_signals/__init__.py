"""Where the signals of a capture are, and how strong, whatever their modulation."""
