terraform {
  # check blocks
  required_version = ">= 1.5"

  required_providers {
    external = {
      source  = "hashicorp/external"
      version = ">= 2.3"
    }
  }
}

data "external" "config" {
  program = [var.program, "terraform"]

  # A plan prints the query when it cannot be read yet, and the spec or its variables may hold secrets.
  query = sensitive({
    content      = var.content
    path         = var.path
    inventory    = var.inventory
    node         = var.node
    expand       = var.expand
    override     = var.override
    allow        = jsonencode(var.allow)
    snippets     = jsonencode(var.snippets)
    vars         = jsonencode(var.vars)
    files_dir    = var.files_dir
    snapshot     = var.snapshot
    target       = var.target
    strict       = var.strict
    pretty_print = var.pretty_print
    compress     = var.compress
    max_size     = var.max_size
  })
}

# Terraform hides what a program that succeeds writes to standard error.
check "warnings" {
  assert {
    condition     = data.external.config.result.warnings == ""
    error_message = data.external.config.result.warnings
  }
}
