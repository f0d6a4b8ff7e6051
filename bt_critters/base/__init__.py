"""What every layer needs: errors, limits, files and YAML documents."""
