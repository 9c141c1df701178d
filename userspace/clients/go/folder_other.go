// SPDX-License-Identifier: MIT

//go:build !unix

package snowflake

import (
	"os"
	"path/filepath"
)

func ownFolder() (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(home, "AppData", "Local", "snowflake-local")
	return folder, os.MkdirAll(folder, 0o700)
}
