"""Running the engine on many models: workers that can be stopped, and files that are written safely."""
