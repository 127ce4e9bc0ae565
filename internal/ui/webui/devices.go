package webui

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chock/internal/base/fsutil"
	"chock/internal/base/text"
)

const (
	// pairedFor is how long a device stays paired without being used.
	pairedFor    = 30 * 24 * time.Hour
	deviceIDSize = 6
)

// Device is a browser that has its own token, which outlasts the server.
type Device struct {
	ID     string    `json:"id"`
	Name   string    `json:"name"`
	Paired time.Time `json:"paired"`
	Used   time.Time `json:"used"`
	// Port is where it reached the server. A browser keeps its token for that port alone.
	Port int `json:"port"`
}

// storedDevice is a device's file. The time of its last use is the file's own, so that noting a use can never bring
// back a device that another process has just removed.
type storedDevice struct {
	Name      string    `json:"name"`
	Paired    time.Time `json:"paired"`
	Port      int       `json:"port"`
	TokenHash string    `json:"token_sha256"`
}

// Devices is the folder that holds a file for each paired device. It is read at each request, so an unpairing by
// another process holds at once.
type Devices string

// DevicesIn returns the devices of a Config.Dir.
func DevicesIn(dir string) Devices { return Devices(filepath.Join(dir, "devices")) }

func (d Devices) path(id string) string { return filepath.Join(string(d), id+".json") }

func isDeviceID(id string) bool {
	return len(id) == deviceIDSize && strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}

func hashToken(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// pair adds a device, and returns its id and its token, of which only a hash is stored.
func (d Devices) pair(name string, port int) (id, token string, _ error) {
	id = rand.Text()[:deviceIDSize]
	token = id + "." + rand.Text()
	data, err := json.Marshal(storedDevice{text.Flatten(name, 60), time.Now(), port, hashToken(token)})
	if err != nil {
		return "", "", err
	}
	return id, token, fsutil.AddPrivate(d.path(id), string(data))
}

// read returns a device and the hash of its token. One whose file is damaged, or that was idle too long, is not paired.
func (d Devices) read(id string) (_ Device, tokenHash string, isPaired bool) {
	if !isDeviceID(id) {
		return Device{}, "", false
	}
	info, err := os.Stat(d.path(id))
	if err != nil || time.Since(info.ModTime()) > pairedFor {
		return Device{}, "", false
	}
	var stored storedDevice
	data, err := text.ReadFile(d.path(id), 4<<10)
	if err != nil || json.Unmarshal(data, &stored) != nil {
		return Device{}, "", false
	}
	return Device{id, stored.Name, stored.Paired, info.ModTime(), stored.Port}, stored.TokenHash, true
}

// owner returns the id of the device that has the token, or "".
func (d Devices) owner(token string) string {
	id, _, _ := strings.Cut(token, ".")
	device, wanted, isPaired := d.read(id)
	if !isPaired || subtle.ConstantTimeCompare([]byte(hashToken(token)), []byte(wanted)) != 1 {
		return ""
	}
	if time.Since(device.Used) > time.Minute {
		_ = os.Chtimes(d.path(id), time.Time{}, time.Now()) // at worst, it has to pair again
	}
	return id
}

// List returns the paired devices, the last used first.
func (d Devices) List() ([]Device, error) {
	entries, err := os.ReadDir(string(d))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	devices := []Device{}
	for _, entry := range entries {
		if device, _, isPaired := d.read(strings.TrimSuffix(entry.Name(), ".json")); isPaired {
			devices = append(devices, device)
		}
	}
	slices.SortFunc(devices, func(a, b Device) int { return b.Used.Compare(a.Used) })
	return devices, nil
}

// Unpair removes a device.
func (d Devices) Unpair(id string) error {
	id = strings.ToUpper(id)
	if _, _, isPaired := d.read(id); !isPaired {
		return fmt.Errorf("no paired device has the id %q; `chock serve devices` lists them", text.Truncate(id, 40))
	}
	return os.Remove(d.path(id))
}
