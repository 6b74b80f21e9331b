"""Object detection, matching against labels, and saliency maps."""
