"""Sources of detections: frames go in, labelled boxes and masks come out."""
