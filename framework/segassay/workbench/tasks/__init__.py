"""What the workbench runs on workers. Each task names all that it needs, so a new worker can take over."""
