"""What counts as a definition in each language, as tree-sitter queries.

Each pattern captures a definition under the name of its kind, and what names it as @name. Where several patterns fit
one node, the first counts. @owner is a name that comes before @name, such as a Go method's type.
@skip leaves a node out.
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
_C_TYPES = """
    (struct_specifier name: (_) @name body: (_)) @struct
    (union_specifier name: (_) @name body: (_)) @union
    (enum_specifier name: (_) @name body: (_)) @enum
    (type_definition declarator: (_) @name) @type
    (preproc_function_def name: (_) @name) @macro
"""
_CPP_DECLARATOR = """(function_declarator declarator: [
    (identifier) (field_identifier) (qualified_identifier) (destructor_name) (operator_name)
])"""
_CPP_FUNCTION = f"[{_CPP_DECLARATOR} (pointer_declarator {_CPP_DECLARATOR}) (reference_declarator {_CPP_DECLARATOR})]"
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
        (method_declaration receiver: (_ (parameter_declaration type: (_) @owner)) name: (_) @name) @method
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
    "c": f"""
        (function_definition declarator: (_) @name) @function
        (declaration declarator: [
            (function_declarator declarator: (identifier))
            (pointer_declarator declarator: (function_declarator declarator: (identifier)))
        ] @name) @prototype
        {_C_TYPES}
    """,
    "cpp": f"""
        (compound_statement (declaration declarator: (_) @name) @skip)
        (field_declaration_list (function_definition declarator: (_) @name) @function)
        (function_definition !type declarator: (function_declarator declarator: (identifier) parameters: (_
            . (_ type: (type_identifier) @owner !declarator) . (_ type: (type_identifier) @name !declarator) .
        ))) @test
        (function_definition declarator: (_) @name) @function
        (declaration declarator: {_CPP_FUNCTION} @name) @prototype
        (field_declaration declarator: {_CPP_FUNCTION} @name) @prototype
        (class_specifier name: (_) @name body: (_)) @class
        (namespace_definition name: (_) @name) @namespace
        (alias_declaration name: (_) @name) @type
        (concept_definition name: (_) @name) @concept
        {_C_TYPES}
    """,
    "c_sharp": """
        (namespace_declaration name: (_) @name) @namespace
        (file_scoped_namespace_declaration name: (_) @name) @namespace
        (class_declaration name: (_) @name) @class
        (struct_declaration name: (_) @name) @struct
        (record_declaration name: (_) @name) @record
        (interface_declaration name: (_) @name) @interface
        (enum_declaration name: (_) @name) @enum
        (delegate_declaration name: (_) @name) @type
        (method_declaration name: (_) @name) @method
        (local_function_statement name: (_) @name) @function
        (constructor_declaration name: (_) @name) @constructor
        (destructor_declaration name: (_) @name) @destructor
        (operator_declaration "operator" @name) @operator
        (conversion_operator_declaration "operator" @name) @operator
        (property_declaration name: (_) @name) @property
        (indexer_declaration "this" @name) @property
        (event_declaration name: (_) @name) @event
    """,
    "kotlin": """
        (class_declaration "interface" name: (_) @name) @interface
        (class_declaration name: (_) @name (enum_class_body)) @enum
        (class_declaration name: (_) @name) @class
        (object_declaration name: (_) @name) @object
        (function_declaration name: (_) @name) @function
        (secondary_constructor "constructor" @name) @constructor
        (type_alias type: (_) @name) @type
    """,
    "ruby": """
        (module name: (_) @name) @module
        (class name: (_) @name) @class
        (method name: (_) @name) @function
        (singleton_method name: (_) @name) @method
    """,
    "php": """
        (namespace_definition name: (_) @name body: (_)) @namespace
        (class_declaration name: (_) @name) @class
        (interface_declaration name: (_) @name) @interface
        (trait_declaration name: (_) @name) @trait
        (enum_declaration name: (_) @name) @enum
        (function_definition name: (_) @name) @function
        (method_declaration name: (_) @name) @method
    """,
    "bash": "(function_definition name: (_) @name) @function",
    "lua": """
        (function_declaration name: (method_index_expression) @name) @method
        (function_declaration name: (_) @name) @function
        (assignment_statement
            (variable_list . name: [(identifier) (dot_index_expression)] @name .)
            (expression_list . value: (function_definition) .)) @function
        (field name: (identifier) @name value: (function_definition)) @function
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
