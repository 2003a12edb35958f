"""What counts as a definition in each language, as tree-sitter queries.

Each pattern captures a definition under the name of its kind, and what names it as @name. Where several patterns fit
one node, the first counts.
"""

_FUNCTION_VALUE = "[(arrow_function) (function_expression) (generator_function)]"
_SCRIPT = f"""
    (function_declaration name: (_) @name) @function
    (generator_function_declaration name: (_) @name) @function
    (class_declaration name: (_) @name) @class
    (method_definition name: (_) @name) @method
    (variable_declarator name: (identifier) @name value: {_FUNCTION_VALUE}) @function
    (variable_declarator name: (identifier) @name value: (class)) @class
    (pair key: (_) @name value: {_FUNCTION_VALUE}) @method
    (expression_statement (assignment_expression left: (_) @name right: {_FUNCTION_VALUE})) @function
    (export_statement "default" @name value: {_FUNCTION_VALUE}) @function
    (export_statement "default" @name value: (class)) @class
    (export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @variable))
"""
_TYPESCRIPT = f"""{_SCRIPT}
    (public_field_definition name: (_) @name value: {_FUNCTION_VALUE}) @method
    (abstract_class_declaration name: (_) @name) @class
    (interface_declaration name: (_) @name) @interface
    (type_alias_declaration name: (_) @name) @type
    (enum_declaration name: (_) @name) @enum
    (internal_module name: (_) @name) @namespace
    (module name: (_) @name) @namespace
    (function_signature name: (_) @name) @function
    (method_signature name: (_) @name) @method
    (abstract_method_signature name: (_) @name) @method
"""
QUERIES = {
    "python": """
        (class_definition name: (_) @name) @class
        (function_definition name: (_) @name) @function
    """,
    "javascript": f"{_SCRIPT} (field_definition property: (_) @name value: {_FUNCTION_VALUE}) @method",
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT,
    "go": """
        (function_declaration name: (_) @name) @function
        (method_declaration name: (_) @name) @method
        (type_spec name: (_) @name type: (struct_type)) @struct
        (type_spec name: (_) @name type: (interface_type)) @interface
        (type_spec name: (_) @name) @type
        (type_alias name: (_) @name) @type
    """,
    "rust": """
        (function_item name: (_) @name) @function
        (function_signature_item name: (_) @name) @function
        (struct_item name: (_) @name) @struct
        (union_item name: (_) @name) @union
        (enum_item name: (_) @name) @enum
        (trait_item name: (_) @name) @trait
        (impl_item type: (_) @name) @impl
        (mod_item name: (_) @name) @module
        (type_item name: (_) @name) @type
        (const_item name: (_) @name) @constant
        (static_item name: (_) @name) @constant
        (macro_definition name: (_) @name) @macro
    """,
    "c": """
        (function_definition declarator: (_) @name) @function
        (declaration declarator: [
            (function_declarator declarator: (identifier))
            (pointer_declarator declarator: (function_declarator declarator: (identifier)))
        ] @name) @prototype
        (struct_specifier name: (_) @name body: (_)) @struct
        (union_specifier name: (_) @name body: (_)) @union
        (enum_specifier name: (_) @name body: (_)) @enum
        (type_definition declarator: (_) @name) @type
        (preproc_function_def name: (_) @name) @macro
    """,
    "java": """
        (class_declaration name: (_) @name) @class
        (record_declaration name: (_) @name) @record
        (interface_declaration name: (_) @name) @interface
        (annotation_type_declaration name: (_) @name) @interface
        (enum_declaration name: (_) @name) @enum
        (method_declaration name: (_) @name) @method
        (constructor_declaration name: (_) @name) @constructor
    """,
}
