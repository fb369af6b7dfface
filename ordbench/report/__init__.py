"""From stored fits to tables, figures and pages."""
