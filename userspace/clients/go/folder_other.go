// SPDX-License-Identifier: MIT

//go:build !unix

package snowflake

import (
	"os"
	"path/filepath"
)

func ownFolder() (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(home, "AppData", "Local", "snowflake-local"), err
}
