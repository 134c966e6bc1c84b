"""Labels, topics and clusters of reports. `model.fit` reads as the method's steps."""
