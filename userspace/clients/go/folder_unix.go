// SPDX-License-Identifier: MIT

//go:build unix

package snowflake

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

func ownFolder() (string, error) {
	folder := fmt.Sprint("/tmp/snowflake-local-", os.Geteuid())
	if err := os.Mkdir(folder, 0o700); err != nil && !os.IsExist(err) {
		// Not wrapped: a /tmp that is missing is no folder that was removed meanwhile.
		return "", errors.New(err.Error())
	}
	found, err := os.Lstat(folder)
	if err != nil {
		return "", err
	}
	owner := int(found.Sys().(*syscall.Stat_t).Uid)
	if !found.IsDir() || owner != os.Geteuid() || found.Mode()&0o77 != 0 {
		return "", fmt.Errorf("%s must be a folder of your own with mode 0700, and no link", folder)
	}
	return folder, nil
}
