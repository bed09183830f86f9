"""What the fault tests share: a machine whose disk can lose power, and loads to run on it."""
