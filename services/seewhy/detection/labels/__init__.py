"""Box labels in the formats of COCO, CODA, YOLO, BDD100K and KITTI."""
