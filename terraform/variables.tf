variable "content" {
  description = "The spec itself. Give either this or path."
  type        = string
  default     = null
}

variable "path" {
  description = "The spec's file, relative to the root module. Give either this or content."
  type        = string
  default     = null
}

variable "snippets" {
  description = "More specs or Butane configs, joined to the first."
  type        = list(string)
  default     = []
}

variable "vars" {
  description = "Values for the spec's variables, over those of the files."
  type        = map(string)
  default     = {}
}

variable "files_dir" {
  description = "Where Butane's local files and trees are found."
  type        = string
  default     = null
}

variable "snapshot" {
  description = "A file from fcos-prep snapshot, relative to the root module. It beats the spec's image.snapshot."
  type        = string
  default     = null
}

variable "target" {
  description = "VARIANT or VARIANT:VERSION, for a spec that names none."
  type        = string
  default     = null
}

variable "strict" {
  description = "Fail on any warning."
  type        = bool
  default     = false
}

variable "pretty_print" {
  description = "Indent the JSON."
  type        = bool
  default     = false
}

variable "compress" {
  description = "Gzip file contents. The bytes may then change between releases of fcos-prep."
  type        = bool
  default     = false
}

variable "max_size" {
  description = "Fail on a larger result: a number of bytes, or aws, azure, gcp or openstack."
  type        = string
  default     = null
}

variable "program" {
  description = "The fcos-prep binary."
  type        = string
  default     = "fcos-prep"
}
