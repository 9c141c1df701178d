// SPDX-License-Identifier: MIT
/*
 * Finds the kernel's clock_gettime() in the vDSO. Reading the clock is half the
 * cost of a cached id, and calling it directly saves a quarter of that. Also, a
 * test tool that freezes libc's clock then cannot keep a batch alive for ever.
 * dlsym() would be shorter, but does not work in a static program.
 */
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "vdso.h"

#if defined(__x86_64__) && defined(__LP64__)

static const void *find_table(const char *base, const Elf64_Dyn *entry, Elf64_Sxword tag)
{
	for (; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == tag)
			return base + entry->d_un.d_ptr;
	}
	return NULL;
}

static const void *find_symbol(const char *image, const char *name)
{
	const Elf64_Ehdr *header = (const void *)image;
	const Elf64_Phdr *segments = (const void *)(image + header->e_phoff);
	const char *base = NULL, *names;
	const Elf64_Dyn *dynamic = NULL;
	const Elf64_Sym *symbols;
	const Elf64_Word *hash;

	for (int i = 0; i < header->e_phnum; i++) {
		if (segments[i].p_type == PT_LOAD && !base)
			base = image + segments[i].p_offset - segments[i].p_vaddr;
		else if (segments[i].p_type == PT_DYNAMIC)
			dynamic = (const void *)(image + segments[i].p_offset);
	}
	if (!base || !dynamic)
		return NULL;
	names = find_table(base, dynamic, DT_STRTAB);
	symbols = find_table(base, dynamic, DT_SYMTAB);
	hash = find_table(base, dynamic, DT_HASH);
	if (!names || !symbols || !hash)
		return NULL;

	/* The hash table's second word is the number of symbols. */
	for (Elf64_Word i = 0; i < hash[1]; i++) {
		if (symbols[i].st_shndx != SHN_UNDEF && !strcmp(names + symbols[i].st_name, name))
			return base + symbols[i].st_value;
	}
	return NULL;
}

snowflake_clock_fn *snowflake_find_clock(void)
{
	const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
	const void *found = image ? find_symbol(image, "__vdso_clock_gettime") : NULL;

	return found ? (snowflake_clock_fn *)found : clock_gettime;
}

#else

snowflake_clock_fn *snowflake_find_clock(void)
{
	return clock_gettime;
}

#endif
