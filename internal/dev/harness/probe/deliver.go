//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/vincent-petithory/dataurl"
)

// deliver applies an Ignition config to a running node the way the Machine
// Config Operator does: whole files and units, and `systemctl enable`.
func deliver(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var config struct {
		Storage struct {
			Files []struct {
				Path     string
				Mode     *int
				Contents struct{ Source *string }
			}
		}
		Systemd struct {
			Units []struct {
				Name, Contents string
				Enabled        bool
			}
		}
	}
	if err := json.Unmarshal(text, &config); err != nil {
		return err
	}
	for _, file := range config.Storage.Files {
		if file.Contents.Source == nil || file.Mode == nil {
			return errors.New(file.Path + " is not a whole file")
		}
		contents, err := dataurl.DecodeString(*file.Contents.Source)
		if err != nil {
			return err
		}
		if err := write(file.Path, contents.Data, os.FileMode(*file.Mode)); err != nil {
			return err
		}
	}
	var enable []string
	for _, unit := range config.Systemd.Units {
		if err := write("/etc/systemd/system/"+unit.Name, []byte(unit.Contents), 0o644); err != nil {
			return err
		}
		if unit.Enabled {
			enable = append(enable, unit.Name)
		}
	}
	if len(enable) == 0 {
		return nil
	}
	return execute(append([]string{"systemctl", "enable", "--quiet", "--"}, enable...)...)
}

func write(path string, contents []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, contents, mode)
}
