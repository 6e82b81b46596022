"""Link analysis and web pages."""
