"""What is believed: inputs, objects, events, snapshots and history."""
