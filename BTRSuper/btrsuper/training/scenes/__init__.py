"""What no collection of masks has, painted into real heads: other tumours, surgery, blood and large ventricles."""
