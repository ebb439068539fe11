/*
 * Serves DIRECTORY/passwd and DIRECTORY/group as the NSS module MODULE.
 * It stands in for nss-altfiles and nss-usrfiles, which Debian lacks.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#define PASTE(module, function) _nss_##module##_##function
#define EXPAND(module, function) PASTE(module, function)
#define ENTRY_POINT(function) enum nss_status EXPAND(MODULE, function)

static enum nss_status status_of(int error, int *errnop)
{
	if (error == 0)
		return NSS_STATUS_SUCCESS;
	*errnop = error;
	return error == ERANGE ? NSS_STATUS_TRYAGAIN : NSS_STATUS_NOTFOUND;
}

#define LOOKUP(function, database, read_next, key_type, matches) \
	ENTRY_POINT(function)(key_type key, struct database *entry, char *buffer, size_t size, int *errnop) \
	{ \
		FILE *file = fopen(DIRECTORY "/" #database, "re"); \
		int error; \
		if (file == NULL) \
			return NSS_STATUS_UNAVAIL; \
		do \
			error = read_next(file, entry, buffer, size, &entry); \
		while (error == 0 && !(matches)); \
		fclose(file); \
		return status_of(error, errnop); \
	}

LOOKUP(getpwnam_r, passwd, fgetpwent_r, const char *, strcmp(entry->pw_name, key) == 0)
LOOKUP(getpwuid_r, passwd, fgetpwent_r, uid_t, entry->pw_uid == key)
LOOKUP(getgrnam_r, group, fgetgrent_r, const char *, strcmp(entry->gr_name, key) == 0)
LOOKUP(getgrgid_r, group, fgetgrent_r, gid_t, entry->gr_gid == key)

#define ENUMERATION(prefix, database) \
	static FILE *prefix##_file; \
	ENTRY_POINT(end##prefix##ent)(void) \
	{ \
		if (prefix##_file != NULL) \
			fclose(prefix##_file); \
		prefix##_file = NULL; \
		return NSS_STATUS_SUCCESS; \
	} \
	ENTRY_POINT(set##prefix##ent)(int stay_open) \
	{ \
		return EXPAND(MODULE, end##prefix##ent)(); \
	} \
	ENTRY_POINT(get##prefix##ent_r)(struct database *entry, char *buffer, size_t size, int *errnop) \
	{ \
		if (prefix##_file == NULL && (prefix##_file = fopen(DIRECTORY "/" #database, "re")) == NULL) \
			return NSS_STATUS_UNAVAIL; \
		return status_of(fget##prefix##ent_r(prefix##_file, entry, buffer, size, &entry), errnop); \
	}

ENUMERATION(pw, passwd)
ENUMERATION(gr, group)
