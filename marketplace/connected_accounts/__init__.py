"""The outside account that a workspace connects to an app with OAuth."""
