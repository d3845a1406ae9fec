"""What is audited: a model, an endpoint or an application, and how it is asked."""
