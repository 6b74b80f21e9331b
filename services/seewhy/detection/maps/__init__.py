"""The methods that make saliency maps."""
