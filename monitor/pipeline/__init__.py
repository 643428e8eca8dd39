"""The one path from decoded events to scores and alerts, and the state that it learns."""
