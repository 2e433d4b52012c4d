"""Change detection, compared with Apache Otava and Perfherder's rule."""
