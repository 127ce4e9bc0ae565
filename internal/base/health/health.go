// Package health defines a row of the report that `chock doctor` and `chalk doctor` print.
// Any package can return such rows without depending on the code that prints them.
package health

// Check is one row of the doctor's report.
type Check struct {
	Name string `json:"name"`
	On   bool   `json:"on"`
	// Required is set if a first run cannot work without it.
	Required bool   `json:"required"`
	Detail   string `json:"detail,omitempty"`
	Remedy   string `json:"remedy,omitempty"`
	// Caveat, if set, is a sentence that qualifies the report's last line.
	Caveat string `json:"-"`
	// Absent marks a row that is off only because there is nothing of the kind.
	Absent bool `json:"-"`
}

// Required returns a required row, which is on unless there is an error.
func Required(name, detail string, err error) Check {
	if err != nil {
		detail = err.Error()
	}
	return Check{Name: name, On: err == nil, Required: true, Detail: detail}
}
