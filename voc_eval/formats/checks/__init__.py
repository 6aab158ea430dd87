"""Which shapes, numbers and boxes are taken, doubted or refused, whatever their format."""
