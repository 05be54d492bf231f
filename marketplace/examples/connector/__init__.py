"""What the apps that connect a workspace to an outside service have in common."""
