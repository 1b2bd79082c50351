date: '2027-01-04'
seconds: 208
parameters: profile = full
