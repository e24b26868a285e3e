"""The eight views: finding the subject, placing cameras, and rendering them."""
