package sandbox

import "slices"

// Layers lists every layer, in the order they build on each other.
var Layers = []Layer{
	UserNamespace, MountNamespace, PIDNamespace, IPCNamespace, NetworkNamespace, Root, Landlock, Seccomp, Overlay,
}

// Required reports whether there is no real boundary without the layer.
func (l Layer) Required() bool { return slices.Index(Layers, l) <= slices.Index(Layers, Root) }

// Lacks reports whether layer is among gaps.
func Lacks(gaps []Gap, layer Layer) bool {
	return slices.ContainsFunc(gaps, func(g Gap) bool { return g.Layer == layer })
}
