package toolchain

// Stack is a language that Chock knows, with its registry's action and the files that show it.
type Stack struct {
	Name, Registry string
	Files          []string
}

// Stacks lists them.
var Stacks = []Stack{
	{"Go", GoRegistry, []string{"go.mod"}},
	{"Node", NpmRegistry, []string{"package.json"}},
	{"Python", PyPIRegistry, []string{"pyproject.toml", "setup.py", "requirements*.txt", "Pipfile"}},
	{"Rust", CargoRegistry, []string{"Cargo.toml"}},
	{"Java", MavenRegistry, []string{"pom.xml", "build.gradle*"}},
	{"C", "", []string{"*.c", "*.cc", "*.cpp", "CMakeLists.txt"}},
}
